import { expect, it, onTestFinished, vi } from 'vitest';
import { withDeadline } from '../../shared/hosts/services/identity.js';

it('gives up on a credential that never answers', async () => {
  const timeout = vi.spyOn(AbortSignal, 'timeout').mockReturnValue(AbortSignal.timeout(1));
  onTestFinished(() => timeout.mockRestore());
  const token = withDeadline({ getToken: () => new Promise(() => {}) }).getToken('scope');
  await expect(token).rejects.toMatchObject({ kind: 'outage', code: 'NO_TOKEN' });
  expect(timeout).toHaveBeenLastCalledWith(30_000);
});
