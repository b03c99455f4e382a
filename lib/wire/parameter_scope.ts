import { violation, ViolationCode } from "./errors.ts";
import { PARAMETERS, type ParameterTable, type ParamKey, type Params } from "./parameters.ts";

const OBJECT_FILTERS = [
  "subgroupFilters",
  "objectFilters",
  "priorityFilters",
  "objectPropertyFilters",
] as const;
const DELIVERY = ["objectTimeout", "subgroupTimeout", "forward", "priority", "filter"] as const;
const SUBSCRIPTION = ["tokens", ...DELIVERY, "fill", ...OBJECT_FILTERS, "newGroup"] as const;
const SUBSCRIBE = [...SUBSCRIPTION, "rendezvousTimeout", "descending", "includeProperties"] as const;
const FILL = ["fillTimeout", "priority", "filter", "descending", ...OBJECT_FILTERS] as const;

/** Which parameters may stand where in draft 22 (section 9.20.1). */
export const PARAMETER_SCOPES = {
  SUBSCRIBE,
  SUBSCRIBE_OK: ["expires", "largest"],
  SUBSCRIBE_UPDATE: SUBSCRIPTION,
  PUBLISH: ["tokens", ...DELIVERY, "expires", "largest", "descending"],
  PUBLISH_OK: ["expires"],
  PUBLISH_UPDATE: SUBSCRIPTION,
  PUBLISH_STATE_NOTIFY: ["largest", "forward", "filter"],
  FETCH: ["tokens", ...FILL, "includeProperties"],
  FETCH_OK: [],
  FETCH_UPDATE: ["tokens", "priority"],
  TRACK_STATUS: ["tokens", "includeProperties"],
  // Section 9.3 lists only LARGEST_OBJECT, but 9.13 has it carry whatever SUBSCRIBE_OK would.
  TRACK_STATUS_OK: ["expires", "largest"],
  TRACK_STATUS_UPDATE: [],
  PUBLISH_NAMESPACE: ["tokens"],
  PUBLISH_NAMESPACE_OK: ["expires"],
  PUBLISH_NAMESPACE_UPDATE: ["tokens"],
  SUBSCRIBE_NAMESPACE: ["tokens"],
  SUBSCRIBE_NAMESPACE_OK: ["expires"],
  SUBSCRIBE_NAMESPACE_UPDATE: ["tokens", "prefix"],
  // Section 9.18 lists fewer, but 3.6.2 allows whatever SUBSCRIBE takes.
  SUBSCRIBE_TRACKS: [...SUBSCRIBE, "trackPropertyFilters"],
  SUBSCRIBE_TRACKS_OK: ["expires"],
  SUBSCRIBE_TRACKS_UPDATE: ["tokens", "forward", "trackPropertyFilters", "prefix"],
  REQUEST_UPDATE_OK: ["expires", "largest"],
  FILL_PARAMETERS: FILL,
} as const satisfies Record<string, readonly ParamKey[]>;

/** A place where parameters stand: a request, the OK that answers it, an update of it, and a few more. */
export type ParameterScope = keyof typeof PARAMETER_SCOPES;

/** The parameters that one draft allows in each scope. */
export type ParameterScopes = Readonly<Record<ParameterScope, readonly ParamKey[]>>;

/** Throws a violation if a parameter stands where it may not. */
export function checkParameterScope(params: Params, scope: ParameterScope, table: ParameterScopes): void {
  const stray = (Object.keys(params) as ParamKey[]).find((key) => !table[scope].includes(key));
  const name = stray && ((PARAMETERS as ParameterTable)[stray]?.name ?? stray);
  if (name) throw violation(`${name} is not allowed in ${scope}`, ViolationCode.INVALID_PARAMETER);
  if (params.fill) checkParameterScope(params.fill, "FILL_PARAMETERS", table);
}

/** Drops the parameters that may not stand in the scope, so that none is sent to a draft that lacks it. */
export function fitParameterScope(params: Params, scope: ParameterScope, table: ParameterScopes): Params {
  return Object.fromEntries(Object.entries(params).filter(([key]) => table[scope].includes(key as ParamKey)));
}
