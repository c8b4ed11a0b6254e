/** How to reach Doris or SelectDB, and how to load into it. Holds a password: never print it. */
export interface DorisConnection {
  /** The frontends, each as `host`, `host:port` or a URL. */
  readonly urls: readonly string[];
  /** The HTTP port of frontends that name none. Default 8030; SelectDB uses 8080. */
  readonly port?: number | undefined;
  readonly user: string;
  readonly password?: string | undefined;
  /** Turns on HTTPS. `ca` is PEM text. */
  readonly tls?:
    | { readonly ca?: string | undefined; readonly skipHostnameVerification?: boolean | undefined }
    | undefined;
  /** Default `stream_load`. */
  readonly loadModel?: 'stream_load' | 'copy_into' | undefined;
  /** Starts every label. Default `headrace`. */
  readonly labelPrefix?: string | undefined;
  /** False sends loads straight to a backend, instead of following a frontend's redirect. */
  readonly autoRedirect?: boolean | undefined;
  /** Stream Load headers, or the properties of `COPY INTO`. */
  readonly properties?: Readonly<Record<string, string>> | undefined;
  /** True for a connector file, whose rows may have notes. */
  readonly readsNotes?: boolean | undefined;
  /** A field that is left out of the rows of a table that has no such column. */
  readonly optionalField?: string | undefined;
  /** Default 30 seconds. */
  readonly connectTimeoutMs?: number | undefined;
  /** How long Doris may stay silent. Default 2 minutes. */
  readonly readTimeoutMs?: number | undefined;
  /** The cluster's `streaming_label_keep_max_second` and `label_num_threshold`, if it lowers them. */
  readonly labelRetention?: Partial<LabelRetention> | undefined;
}

/** The Stream Load header that a connection's properties set, if any. `name` is in lower case. */
export function headerOf(connection: DorisConnection, name: string): string | undefined {
  if (connection.loadModel === 'copy_into') return undefined;
  const properties = Object.entries(connection.properties ?? {});
  return properties.find(([key]) => key.toLowerCase() === name)?.[1] || undefined;
}

/** A database forgets its oldest labels first, once they are this old or this many. */
export interface LabelRetention {
  readonly ms: number;
  readonly count: number;
}

export const DEFAULT_LABEL_RETENTION: LabelRetention = { ms: 12 * 3_600_000, count: 2_000 };

export interface TableName {
  readonly database: string;
  readonly name: string;
}
