import type { Mutations } from '../bundle.js';
import { CHANGE_DATA } from './change-data.js';
import { COMMITS } from './commits.js';
import { HEALTH } from './health.js';
import { OPERATIONS } from './operations.js';
import { ORDER } from './order.js';
import { STEPS } from './steps.js';
import { TIME } from './time.js';

export const MUTATIONS: Mutations = {
  ...COMMITS,
  ...TIME,
  ...ORDER,
  ...STEPS,
  ...OPERATIONS,
  ...HEALTH,
  ...CHANGE_DATA,
};
