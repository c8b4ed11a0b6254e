import com.fasterxml.jackson.databind.ObjectMapper;
import io.apicurio.registry.utils.converter.avro.AvroData;
import java.io.*;
import java.nio.charset.StandardCharsets;
import java.util.*;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.io.EncoderFactory;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.json.JsonConverter;

/** For each line of Kafka Connect's JSON, prints the Avro schema and the base64 that a converter makes. */
public class ToAvro {
  public static void main(String[] args) throws IOException {
    var json = new JsonConverter();
    json.configure(Map.of("replace.null.with.default", false), false);
    var converter = new AvroData(10);
    var lines = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = lines.readLine()) != null; ) {
      var message = json.toConnectData("topic", line.getBytes(StandardCharsets.UTF_8));
      restoreNotFinite((Struct) message.value(), line);
      var schema = converter.fromConnectSchema(message.schema());
      var bytes = new ByteArrayOutputStream();
      new GenericDatumWriter<>(schema)
          .write(
              converter.fromConnectData(message.schema(), message.value()),
              EncoderFactory.get().directBinaryEncoder(bytes, null));
      System.out.println(schema + "\t" + Base64.getEncoder().encodeToString(bytes.toByteArray()));
    }
  }

  /** The JSON converter writes NaN and the infinities as text, and reads that back as 0. */
  static void restoreNotFinite(Struct envelope, String line) throws IOException {
    var written = new ObjectMapper().readTree(line).at("/payload/after");
    var row = envelope.getStruct("after");
    for (var field : row.schema().fields()) {
      var text = written.get(field.name()).textValue();
      if (text == null) continue;
      if (row.get(field) instanceof Float) row.put(field, Float.valueOf(text));
      if (row.get(field) instanceof Double) row.put(field, Double.valueOf(text));
    }
  }
}
