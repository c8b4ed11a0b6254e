import { KafkaLog } from '../../../shared/adapters/kafka/kafka-log.js';
import { sharedBroker } from '../../support/kafka.js';
import { describeLog } from '../../support/log-conformance.js';
import { describeMarkers } from '../../support/marker-conformance.js';

describeLog('Kafka', async () => new KafkaLog(sharedBroker()), { groupOffsets: true });
describeMarkers('Kafka', sharedBroker);
