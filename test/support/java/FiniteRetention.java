import java.util.Map;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** A policy as shared clusters have, for topics with "policed" in their names. */
public class FiniteRetention implements CreateTopicPolicy {
  @Override
  public void validate(RequestMetadata request) {
    if (!request.topic().contains("policed")) return;
    if ("-1".equals(request.configs().get("retention.ms"))) {
      throw new PolicyViolationException("Retention must be finite");
    }
    if (request.configs().containsKey("message.timestamp.after.max.ms")) {
      throw new PolicyViolationException("Timestamps must be checked");
    }
  }

  @Override
  public void configure(Map<String, ?> settings) {}

  @Override
  public void close() {}
}
