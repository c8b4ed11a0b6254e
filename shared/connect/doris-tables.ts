import type { TableName } from '../adapters/doris/connection.js';
import { Refusal } from '../errors.js';
import type { Fields } from '../formats/debezium/readers.js';
import { ownField } from '../formats/members.js';
import { badConfig, type Config } from './config.js';
import type { Data } from './data.js';

export const TABLE_FIELD = 'record.tablename.field';
const TABLE_MAP = 'doris.topic2table.map';
const TABLE_NAME = /^(?:([\p{L}\d_$-]{1,256})\.)?([\p{L}\d_$-]{1,256})$/u;

/** The tables that one topic's records go to. */
export class TopicTables {
  readonly own: TableName;
  private readonly field: string | undefined;

  constructor(
    private readonly config: Config,
    private readonly topic: string,
  ) {
    this.own = tableOf(config, topic);
    this.field = config.text(TABLE_FIELD);
  }

  /** Where a message goes that the transforms left with this topic. Undefined for the topic's own table. */
  otherOf(topic: string, { schema, value }: Data): TableName | undefined {
    const { config, field, own } = this;
    // The Doris connector looks for the field only where there is no schema.
    const named = field && schema.isInferred ? (ownField(value as Fields, field) ?? null) : null;
    if (named === null && topic === this.topic) return undefined;
    const table = named === null ? tableOf(config, topic) : tableNamed(config, named);
    return table.name === own.name && table.database === own.database ? undefined : table;
  }
}

function tableOf(config: Config, topic: string): TableName {
  const mapped = config.pairs(TABLE_MAP, ':').get(topic);
  const [, database = config.text('doris.database'), name = mapped ?? topic] =
    /^([^.]+)\.([^.]+)$/.exec(mapped ?? '') ?? [];
  if (database) return { database, name };
  throw badConfig(`Set "doris.database", or map each topic to database.table in "${TABLE_MAP}".`);
}

/** A record may name a database only if the connector names none. */
function tableNamed(config: Config, named: unknown): TableName {
  const own = config.text('doris.database');
  const [, database, name] = (typeof named !== 'object' && TABLE_NAME.exec(String(named))) || [];
  if (name && (own === undefined) !== (database === undefined))
    return { database: own ?? database!, name };
  throw new Refusal(
    'invalid',
    `The field "${config.text(TABLE_FIELD)}" must hold ${own ? "a table's name" : 'database.table'}.`,
  );
}
