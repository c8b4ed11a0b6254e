import type { ComponentChildren, JSX } from 'preact';
import type { Resource } from '../hooks.js';
import { Icon, type IconName } from './icon.js';

type Tone = 'good' | 'warn' | 'bad' | 'plain';

const TONES: Readonly<Record<string, Tone>> = {
  running: 'good',
  paused: 'warn',
  blocked: 'warn',
  late: 'warn',
  stopped: 'bad',
  failing: 'bad',
  failed: 'bad',
  unreachable: 'bad',
};

export function Badge({ state, tone }: { state: string; tone?: Tone }): JSX.Element {
  return <span class={`badge ${TONES[state] ?? tone ?? 'plain'}`}>{state}</span>;
}

export function Notice({
  tone,
  children,
}: {
  tone: Tone;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <div class={`notice ${tone}`} role={tone === 'bad' ? 'alert' : 'status'}>
      {children}
    </div>
  );
}

interface EmptyProps {
  icon: IconName;
  title: string;
  children: ComponentChildren;
}

export function Empty({ icon, title, children }: EmptyProps): JSX.Element {
  return (
    <div class="card empty">
      <Icon name={icon} />
      <h2>{title}</h2>
      <p>{children}</p>
    </div>
  );
}

interface LoadedProps<T> {
  resource: Resource<T>;
  children(data: T): ComponentChildren;
}

/** Shows that data is on its way, or why it is not, above whatever came last. */
export function Loaded<T>({ resource, children }: LoadedProps<T>): JSX.Element {
  const { data, error, reload } = resource;
  return (
    <>
      {error && (
        <Notice tone="bad">
          <span>{error}</span>
          <button type="button" onClick={reload}>
            Try again
          </button>
        </Notice>
      )}
      {data !== undefined && children(data)}
      {data === undefined && !error && (
        <div class="card loading" role="status" aria-label="Loading">
          <i />
          <i />
          <i />
        </div>
      )}
    </>
  );
}
