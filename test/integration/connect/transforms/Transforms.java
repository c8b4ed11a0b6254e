import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.util.*;
import java.util.function.UnaryOperator;
import org.apache.kafka.common.record.TimestampType;
import org.apache.kafka.connect.data.*;
import org.apache.kafka.connect.json.JsonConverter;
import org.apache.kafka.connect.sink.SinkRecord;
import org.apache.kafka.connect.transforms.Transformation;
import org.apache.kafka.connect.transforms.predicates.Predicate;

/** Reads a connector's config and a record from each line, and prints what the transforms make of it. */
public class Transforms {
  static final ObjectMapper JSON = new ObjectMapper();

  public static void main(String[] args) throws Exception {
    TimeZone.setDefault(TimeZone.getTimeZone("UTC"));
    Locale.setDefault(Locale.US);
    var converter = new JsonConverter();
    converter.configure(Map.of("replace.null.with.default", "false"), false);
    var in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    var out = new PrintStream(System.out, false, StandardCharsets.UTF_8);
    for (String line; (line = in.readLine()) != null; ) {
      JsonNode given = JSON.readTree(line);
      var steps = stepsOf(given.get("config"));
      SinkRecord record = recordOf(given.get("record"), converter);
      Object result;
      try {
        for (var step : steps) if (record != null) record = step.apply(record);
        result = record == null ? "dropped" : Map.of(
            "topic", record.topic(),
            "key", describe(record.keySchema(), record.key()),
            "value", describe(record.valueSchema(), record.value()));
      } catch (RuntimeException failure) {
        result = "failed";
      }
      out.println(JSON.writeValueAsString(result));
    }
    out.flush();
  }

  static SinkRecord recordOf(JsonNode given, JsonConverter converter) {
    String topic = given.get("topic").asText();
    SchemaAndValue key = converter.toConnectData(topic, enveloped(given.get("key")));
    SchemaAndValue value = converter.toConnectData(topic, enveloped(given.get("value")));
    var record = new SinkRecord(topic, given.get("partition").asInt(), key.schema(), key.value(),
        value.schema(), value.value(), given.get("offset").asLong(),
        given.get("timestamp").asLong(), TimestampType.CREATE_TIME);
    for (JsonNode name : given.get("headers")) record.headers().addString(name.asText(), "");
    return record;
  }

  static byte[] enveloped(JsonNode text) {
    if (text.isNull()) return null;
    String json = text.asText();
    String whole = json.startsWith("{\"schema\"") ? json : "{\"schema\":null,\"payload\":" + json + "}";
    return whole.getBytes(StandardCharsets.UTF_8);
  }

  @SuppressWarnings("unchecked")
  static List<UnaryOperator<SinkRecord>> stepsOf(JsonNode config) throws Exception {
    var steps = new ArrayList<UnaryOperator<SinkRecord>>();
    for (String alias : config.get("transforms").asText().split(",")) {
      var own = under(config, "transforms." + alias + ".");
      var transform = (Transformation<SinkRecord>) create(own);
      transform.configure(own);
      if (!own.containsKey("predicate")) {
        steps.add(transform::apply);
        continue;
      }
      var options = under(config, "predicates." + own.get("predicate") + ".");
      var predicate = (Predicate<SinkRecord>) create(options);
      predicate.configure(options);
      boolean negate = Boolean.parseBoolean(own.get("negate"));
      steps.add(record -> predicate.test(record) != negate ? transform.apply(record) : record);
    }
    return steps;
  }

  static Object create(Map<String, String> options) throws Exception {
    return Class.forName(options.get("type")).getConstructor().newInstance();
  }

  static Map<String, String> under(JsonNode config, String prefix) {
    var found = new HashMap<String, String>();
    for (var entry : config.properties())
      if (entry.getKey().startsWith(prefix))
        found.put(entry.getKey().substring(prefix.length()), entry.getValue().asText());
    return found;
  }

  /** Each value beside its type, in a form that both languages write alike. */
  static Object describe(Schema schema, Object value) {
    if (value == null) return "null";
    if (value instanceof Struct struct) {
      var fields = new HashMap<String, Object>();
      for (Field field : schema.fields())
        fields.put(field.name(), describe(field.schema(), struct.getWithoutDefault(field.name())));
      return fields;
    }
    Schema members = schema != null && !schema.type().isPrimitive() ? schema.valueSchema() : null;
    if (value instanceof Map<?, ?> map) {
      var entries = new HashMap<Object, Object>();
      map.forEach((key, member) -> entries.put(key, describe(members, member)));
      return entries;
    }
    if (value instanceof List<?> list) return list.stream().map(item -> describe(members, item)).toList();
    String name = schema == null || schema.name() == null ? "" : schema.name();
    if (value instanceof java.util.Date date) return List.of(name.isEmpty() ? Timestamp.LOGICAL_NAME : name, date.getTime() + "");
    if (value instanceof BigDecimal decimal) return List.of(name, decimal.stripTrailingZeros().toPlainString());
    String type = ConnectSchema.schemaType(value.getClass()).getName() + name;
    if (value instanceof byte[] bytes) return List.of(type, Base64.getEncoder().encodeToString(bytes));
    if (value instanceof Float || value instanceof Double)
      return List.of(type, Long.toString(Double.doubleToLongBits(((Number) value).doubleValue() + 0.0)));
    return List.of(type, value.toString());
  }
}
