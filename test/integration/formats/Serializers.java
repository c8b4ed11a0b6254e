import com.google.protobuf.DescriptorProtos.FileDescriptorSet;
import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.Descriptors.FileDescriptor;
import com.google.protobuf.DynamicMessage;
import com.google.protobuf.TextFormat;
import java.io.*;
import java.nio.charset.StandardCharsets;
import java.util.*;
import org.apache.avro.*;
import org.apache.avro.data.TimeConversions;
import org.apache.avro.generic.*;
import org.apache.avro.io.*;
import org.apache.avro.util.RandomData;

/** Answers each line of tab-separated words with one line, by Avro's and Protobuf's own libraries. */
public class Serializers {
  static final HexFormat HEX = HexFormat.of();
  static final GenericData PLAIN = new GenericData();
  static final GenericData LOGICAL = new GenericData();

  public static void main(String[] arguments) throws Exception {
    for (Conversion<?> conversion : List.of(
        new Conversions.DecimalConversion(),
        new Conversions.UUIDConversion(),
        new TimeConversions.DateConversion(),
        new TimeConversions.TimeMillisConversion(),
        new TimeConversions.TimeMicrosConversion(),
        new TimeConversions.TimestampMillisConversion(),
        new TimeConversions.TimestampMicrosConversion(),
        new TimeConversions.TimestampNanosConversion(),
        new TimeConversions.LocalTimestampMicrosConversion())) {
      LOGICAL.addLogicalTypeConversion(conversion);
    }
    var in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    var out = new PrintStream(System.out, false, StandardCharsets.UTF_8);
    for (String line; (line = in.readLine()) != null; ) {
      String[] words = line.split("\t", -1);
      out.println(answer(words[0], words[1], words[2]));
    }
    out.flush();
  }

  static String answer(String command, String type, String data) throws Exception {
    return switch (command) {
      case "avro-write" -> write(schemaOf(type), PLAIN.createDatumReader(schemaOf(type))
          .read(null, DecoderFactory.get().jsonDecoder(schemaOf(type), data)));
      case "avro-random" -> write(schemaOf(type),
          new RandomData(schemaOf(type), 1, Long.parseLong(data)).iterator().next());
      case "avro-json" -> json(schemaOf(type), read(PLAIN, schemaOf(type), data));
      case "avro-logical" -> read(LOGICAL, schemaOf(type), data).toString();
      case "proto-write" -> {
        var builder = DynamicMessage.newBuilder(messageOf(type));
        TextFormat.merge(data, builder);
        yield HEX.formatHex(builder.build().toByteArray());
      }
      case "proto-text" -> TextFormat.printer().emittingSingleLine(true).printToString(parse(type, data));
      case "proto-copy" -> HEX.formatHex(parse(type, data).toByteArray());
      default -> throw new IllegalArgumentException(command);
    };
  }

  /** As leniently as Confluent's deserializer parses it. */
  static Schema schemaOf(String text) {
    return new Schema.Parser(NameValidator.NO_VALIDATION).setValidateDefaults(false).parse(text);
  }

  static Object read(GenericData model, Schema schema, String hex) throws IOException {
    var decoder = DecoderFactory.get().binaryDecoder(HEX.parseHex(hex), null);
    Object datum = new GenericDatumReader<>(schema, schema, model).read(null, decoder);
    if (!decoder.isEnd()) throw new IOException("Bytes are left over in " + hex);
    return datum;
  }

  /** In blocks that state their sizes, which is a form that Headrace itself never writes. */
  static String write(Schema schema, Object datum) throws IOException {
    var bytes = new ByteArrayOutputStream();
    var encoder = new EncoderFactory().configureBlockSize(64).blockingBinaryEncoder(bytes, null);
    new GenericDatumWriter<>(schema, PLAIN).write(datum, encoder);
    encoder.flush();
    return HEX.formatHex(bytes.toByteArray());
  }

  static String json(Schema schema, Object datum) throws IOException {
    var bytes = new ByteArrayOutputStream();
    var encoder = EncoderFactory.get().jsonEncoder(schema, bytes);
    new GenericDatumWriter<>(schema, PLAIN).write(datum, encoder);
    encoder.flush();
    return bytes.toString(StandardCharsets.UTF_8);
  }

  static DynamicMessage parse(String type, String hex) throws Exception {
    return DynamicMessage.parseFrom(messageOf(type), HEX.parseHex(hex));
  }

  /** `type` is the path of protoc's descriptors, whose last file's first message is meant. */
  static Descriptor messageOf(String type) throws Exception {
    var files = new ArrayList<FileDescriptor>();
    try (var in = new FileInputStream(type)) {
      for (var file : FileDescriptorSet.parseFrom(in).getFileList()) {
        files.add(FileDescriptor.buildFrom(file, files.toArray(FileDescriptor[]::new)));
      }
    }
    return files.get(files.size() - 1).getMessageTypes().get(0);
  }
}
