import type { TokenCredential } from '@azure/identity';
import { HeadraceError } from '../../errors.js';
import { within } from '../../promises.js';

const TIMEOUT_MS = 30_000;

/** Gives Microsoft Entra ID tokens. Any credential of `@azure/identity` is one. */
export type Credential = TokenCredential;

/** The app's managed identity on Azure, and the developer's sign-in elsewhere. Loads on first use. */
export function defaultCredential(): Credential {
  let loading: Promise<Credential> | undefined;
  return withDeadline({
    async getToken(scopes, options) {
      loading ??= import('@azure/identity').then((sdk) => new sdk.DefaultAzureCredential());
      return (await loading).getToken(scopes, options);
    },
  });
}

/** The clients' own timeouts begin only once they have a token. */
export function withDeadline(credential: Credential): Credential {
  const message = `Microsoft Entra ID gave no token in ${TIMEOUT_MS / 1000} s. Check the app's identity and network. It will be tried again.`;
  return {
    getToken: (scopes, options) =>
      within(
        AbortSignal.timeout(TIMEOUT_MS),
        credential.getToken(scopes, options),
        () => new HeadraceError('outage', 'NO_TOKEN', message),
      ),
  };
}
