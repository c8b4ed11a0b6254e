import { SETTING } from '../settings/names.js';
import type { Session } from './session.js';

export const SERVICE_NAMES = { cosmos: 'Cosmos DB', doris: 'Doris' } as const;

const ADDRESS_SETTINGS = { cosmos: SETTING.cosmosEndpoint, doris: SETTING.dorisUrl } as const;

/** What to say of sinks and lookups that stay in the data folder, where one might think otherwise. */
export function embeddedNotices({ app: { plan }, settings, services, isLive }: Session): string[] {
  const embedded = [...plan.sinks.map(({ target }) => target), ...plan.lookups]
    .filter((target) => services.isEmbedded(target))
    .map(({ address }) => address);
  return (['cosmos', 'doris'] as const).flatMap((kind) => {
    const places = embedded.filter((address) => address.kind === kind);
    const names = [...new Set(places.map(({ database, name }) => `${database}/${name}`))];
    if (names.length === 0) return [];
    const standsIn = `The data folder stands in for ${names.join(', ')}`;
    if (isLive) return [`${standsIn}, because ${ADDRESS_SETTINGS[kind]} is not set.`];
    return settings[kind]
      ? [`${standsIn}. Add --live to use the ${SERVICE_NAMES[kind]} of the settings.`]
      : [];
  });
}
