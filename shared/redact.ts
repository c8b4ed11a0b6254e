const HIDDEN = '[hidden]';
/** Enough for any cause, and it bounds the work of the patterns. */
const MAX_LENGTH = 2_000;
/** A shorter value is more likely a flag than a secret, and would match by chance. */
const SHORTEST_SECRET = 6;

const SECRET_VARIABLE = /pass|pwd.|.pwd|secret|token|credential|key|connection|jaas/i;
const PATTERNS = [
  /(:\/\/)[^\s/]*(?=@)/g,
  /\b((?:bearer|basic) )[\w+/.=~-]{8,}/gi,
  /((?:password|passwd|pwd|secret|token|signature|\bsig|\bcode(?==)|(?:api|access|account|functions)[-_]?key)["']?\s*[=:]\s*)(?:"[^"]*"|'[^']*'|[^\s;&,]+)/gi,
];

/**
 * An error's text, fit to store and show. Clients quote the address or header that they failed
 * with, so this hides the usual forms of a credential, and the values of variables named like one.
 */
export function redacted(text: string): string {
  const secrets = Object.entries(process.env).flatMap(([name, value = '']) =>
    SECRET_VARIABLE.test(name) && value.length >= SHORTEST_SECRET
      ? [value, encodeURIComponent(value), new URLSearchParams({ '': value }).toString().slice(1)]
      : [],
  );
  const known = secrets
    .sort((a, b) => b.length - a.length)
    .reduce((rest, secret) => rest.replaceAll(secret, HIDDEN), text);
  const hidden = PATTERNS.reduce(
    (rest, pattern) => rest.replace(pattern, `$1${HIDDEN}`),
    known.slice(0, 2 * MAX_LENGTH),
  );
  return hidden.slice(0, MAX_LENGTH);
}
