import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Outline, StageOutline } from '../../../query/outline.js';
import { bytes, count, short, time } from '../format.js';
import { type Live, rateOf, total } from '../live.js';
import { Figures } from '../parts/figures.js';
import { PauseButtons } from '../parts/pause-buttons.js';
import { Notice } from '../parts/states.js';
import { Graph } from './graph.js';
import { StageDetail } from './stage-detail.js';

export function Pipeline(live: Live): JSX.Element {
  const { outline, status, history, item, refresh } = live;
  const [chosen, choose] = useState('');
  const pipeline = outline.pipelines.includes(chosen) ? chosen : '';
  const shown = pipeline ? stagesOf(outline, pipeline) : outline.stages;
  const stages = status.stages.filter((stage) => shown.some(({ name }) => name === stage.name));
  const sources = shown.filter(({ isSource }) => isSource).map(({ name }) => name);
  const problems = stages.flatMap(({ name, tasks }) => {
    const { problem } = tasks.find((task) => task.problem) ?? {};
    return problem ? { name, ...problem } : [];
  });
  const open = status.stages.find(({ name }) => name === item);
  return (
    <>
      {problems.map(({ name, message, since }) => (
        <Notice key={name} tone="bad">
          <span>
            {since !== undefined && (
              <strong>
                {name} has been failing since {time(since)} UTC.{' '}
              </strong>
            )}
            {message}
          </span>
          <a href={`#/pipeline/${name}`}>Open stage</a>
        </Notice>
      ))}
      <Figures
        figures={[
          { label: 'Input', value: short(rateOf(history, 'records', sources)), unit: 'records/s' },
          { label: 'Lag', value: count(total(stages, 'lag')), unit: 'offsets' },
          { label: 'State', value: bytes(total(stages, 'stateBytes')) },
          { label: 'Dead letters', value: count(total(stages, 'deadLetters')) },
        ]}
      />
      <div class="toolbar">
        <select
          aria-label="Pipeline"
          value={pipeline}
          onChange={(event) => choose(event.currentTarget.value)}
        >
          <option value="">All pipelines</option>
          {outline.pipelines.map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
        {pipeline && (
          <PauseButtons
            noun="pipeline"
            scope={{ pipeline }}
            stages={stages.filter(({ pipelines }) => pipelines.includes(pipeline))}
            onDone={refresh}
          />
        )}
        <span class="spacer" />
        <span class="muted">
          Select a stage to see its partitions. A dotted line is an enrichment.
        </span>
      </div>
      <Graph stages={shown} live={live} />
      {open && <StageDetail stage={open} live={live} />}
    </>
  );
}

/** With the stages of the tables that it reads, which belong to no pipeline. */
function stagesOf({ stages }: Outline, pipeline: string): StageOutline[] {
  const found: StageOutline[] = [];
  for (const stage of stages.toReversed()) {
    const feeds = ({ name, reads }: StageOutline): boolean =>
      reads.includes(stage.name) || stage.receivers.includes(name);
    if (stage.pipelines.includes(pipeline) || found.some(feeds)) found.unshift(stage);
  }
  return found;
}
