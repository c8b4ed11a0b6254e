import { createHash } from 'node:crypto';
import { HeadraceError } from '../errors.js';

const NAME = /^[A-Za-z0-9](?:[A-Za-z0-9._-]{0,62}[A-Za-z0-9])?$/;

export function planError(code: string, message: string): HeadraceError {
  return new HeadraceError('plan', code, message);
}

/** Names become topics, hubs, functions and document ids, so they keep to what all of those take. */
export function checkName(what: string, name: string): string {
  if (typeof name === 'string' && NAME.test(name)) return name;
  const given = typeof name === 'string' ? `"${name}"` : `a ${typeof name}`;
  throw planError(
    'BAD_NAME',
    `The first argument of ${what} is its name, and ${given} cannot be one. Use up to 64 letters, digits, "-", "_" and ".", with a letter or digit at each end.`,
  );
}

/** A stage's name is also its function's: a letter first, then letters, digits, `-` and `_`. */
export function stageName(...parts: readonly string[]): string {
  return parts
    .join('-')
    .replace(/[^A-Za-z0-9_-]/g, '_')
    .replace(/^(?![A-Za-z])/, 'p');
}

/** Tells apart names that were joined from different parts and came out alike. */
export function setApart(name: string, parts: readonly string[]): string {
  return `${name}-${createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 8)}`;
}

/** Whether `setApart` could have made the first name of the second. */
export function isSetApart(name: string, plain: string): boolean {
  return name.startsWith(plain) && /^-[0-9a-f]{8}$/.test(name.slice(plain.length));
}

export function deadLetterTopicOf(app: string): string {
  return ownName(app, 'dead-letters');
}

/** The other apps that `ownName` could give this name to. What follows an app's name has a `-`. */
export function rivalApps(app: string, name: string): string[] {
  const parts = name.split('-');
  return parts
    .slice(2)
    .map((_, place) => parts.slice(0, place + 1).join('-'))
    .filter((rival) => rival !== app.toLowerCase() && NAME.test(rival));
}

/** Lower case, because Event Hubs lowers the names of hubs. */
export function ownName(app: string, name: string): string {
  return `${app}-${name}`.toLowerCase().replace(/[-_]$/, '$&0');
}
