import { setTimeout as sleep } from 'node:timers/promises';
import { startFunctionsHost } from './functions-host.js';

process.on('disconnect', () => process.exit());
const { timerMs = 60_000, ...options } = JSON.parse(process.argv[2]);
const host = (await startFunctionsHost(options)).listen();
process.send(host.named('kafkaTrigger').map((name) => host.triggerOf(name)));
for (;;) {
  await sleep(timerMs);
  // A timer that fails just fires again.
  await host.timer().catch((error) => host.failures.push(error.message));
  for (const failure of new Set(host.failures.splice(0))) console.error(failure);
  for (const { message } of host.logs.splice(0))
    if (message.includes('headrace.failed')) console.error(message);
}
