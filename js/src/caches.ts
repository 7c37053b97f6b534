/** The value under `key`, which `make` makes on first use. */
export function cached<Key, Value>(
  cache: Pick<Map<Key, Value>, "has" | "get"> & { set(key: Key, value: Value): unknown },
  key: Key,
  make: () => Value,
): Value {
  if (!cache.has(key)) cache.set(key, make());
  return cache.get(key) as Value;
}
