import { expect, it, onTestFinished, vi } from 'vitest';
import { redacted } from '../../shared/redact.js';

it.each(['a b/c+d=e', 'a%20b%2Fc%2Bd%3De', 'a+b%2Fc%2Bd%3De'])(
  "hides a secret variable's value, written as %s",
  (form) => {
    vi.stubEnv('SERVICE_TOKEN', 'a b/c+d=e');
    onTestFinished(() => vi.unstubAllEnvs());
    expect(redacted(`No answer from /find?t=${form}`)).toBe('No answer from /find?t=[hidden]');
  },
);
