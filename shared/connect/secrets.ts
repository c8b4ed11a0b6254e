import { getOrCreate } from '../maps.js';
import type { Env } from '../settings/reader.js';
import { badConfig, type Properties } from './config.js';

/** What Kafka Connect's own logs show for a password. */
const HIDDEN = '[hidden]';

const SECRET_KEY =
  /password|passwd|secret|token|credential(?!s\.source)|authorization|jaas|user\.info|[._](api|access)?key$/i;
/** These hold an alias, such as `maskPassword`, and only a static value can be a secret. */
const TRANSFORM_KEY = /^(transforms|predicates)\.(?!.*\.static\.value$)/;
const USER_INFO = /(^|[/,])[^/,@\s]*:[^/,\s][^,\s]*@|:\/\/[^,\s]*@/;
const ADDRESS_KEY = /\.(urls?|endpoint|port)$/;
const REFERENCE = /\$\{(\w+):([^}]*)\}/g;
const ONE_VARIABLE = /^\$\{env:\w+\}$/;

function holdsSecret(key: string, value: string): boolean {
  if (value === '' || ONE_VARIABLE.test(value) || TRANSFORM_KEY.test(key)) return false;
  return SECRET_KEY.test(key) || (/url|endpoint/i.test(key) && USER_INFO.test(value));
}

function mapValues(config: Properties, to: (key: string, value: string) => string): Properties {
  return Object.fromEntries(Object.entries(config).map(([key, value]) => [key, to(key, value)]));
}

export function masked(config: Properties): Properties {
  return mapValues(config, (key, value) => (holdsSecret(key, value) ? HIDDEN : value));
}

/** Lets a script read a config, edit it and send it back. A secret never follows to a new address. */
export function unmasked(config: Properties, before: Properties = {}): Properties {
  const hasMoved = Object.entries(config).some(
    ([key, value]) => ADDRESS_KEY.test(key) && value !== HIDDEN && value !== before[key],
  );
  return mapValues(config, (key, value) => {
    if (value !== HIDDEN) return value;
    if (!hasMoved && Object.hasOwn(before, key)) return before[key]!;
    throw badConfig(
      `"${key}" is ${HIDDEN}, but the connector or its address is new. Send the secret itself.`,
    );
  });
}

/** Puts a reference to a setting where each secret was: `doris.password` to `CONNECTOR_DORIS_PASSWORD`. */
export function withSecretsAsSettings(config: Properties): Properties {
  const keys = new Map<string, string>();
  return mapValues(config, (key, value) => {
    if (!holdsSecret(key, value)) return value;
    const setting = `CONNECTOR_${key.replace(/\W/g, '_').toUpperCase()}`;
    const other = getOrCreate(keys, setting, () => key);
    if (config[other] === value) return `\${env:${setting}}`;
    throw badConfig(
      `The secrets "${other}" and "${key}" would both be read from ${setting}. Set one of them to \${env:NAME}.`,
    );
  });
}

export function variablesIn(config: Properties): string[] {
  const references = Object.values(config).flatMap((value) => [...value.matchAll(REFERENCE)]);
  return [...new Set(references.map(([, , name]) => name!))];
}

/**
 * Fills in each `${env:NAME}`. Without `connects`, a missing variable may stay as it is where only
 * the connection needs it, so that an app can be built where its secrets are not.
 */
export function resolved(config: Properties, env: Env, connects = true): Properties {
  return mapValues(config, (key, value) =>
    value.replace(REFERENCE, (reference, provider: string, name: string) => {
      if (provider !== 'env')
        throw badConfig(
          `"${key}" uses a config provider that Headrace does not support. Use \${env:NAME}.`,
        );
      const found = Object.hasOwn(env, name) ? env[name] : undefined;
      // App Service leaves this in a setting whose secret it could not fetch.
      if (found !== undefined && !found.startsWith('@Microsoft.KeyVault(')) return found;
      if (!connects && (SECRET_KEY.test(key) || /\.(urls?|endpoint|user)$/.test(key)))
        return reference;
      throw badConfig(`"${key}" needs the variable ${name}, which has no value.`);
    }),
  );
}
