import { app, dorisTable, pipeline, topic } from 'headrace';
import { Line } from '../inputs/events.js';

const { name, input, table } = JSON.parse(process.env.BENCH_JOB!);
const sink = dorisTable({ ...table, buffer: { time: '2s' } });

export default app(name, [pipeline('load', (p) => p.stream(topic(input, Line)).into(sink))]);
