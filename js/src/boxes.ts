// Copies a part of one row-major tensor into another.

/** A tensor's values and shape, and the corner of the part. */
type Corner<Values> = [values: Values, shape: readonly number[], corner: number[]];

export function sizeOfShape(shape: readonly number[]): number {
  return shape.reduce((a, b) => a * b, 1);
}

export function copyBox(
  [values, sourceShape, sourceCorner]: Corner<ArrayLike<number>>,
  [target, targetShape, targetCorner]: Corner<Float32Array>,
  shape: readonly number[],
): void {
  const source = values as Float32Array;

  function copy(axis: number, outerFrom: number, outerTo: number): void {
    const from = outerFrom * sourceShape[axis] + sourceCorner[axis];
    const to = outerTo * targetShape[axis] + targetCorner[axis];
    if (axis + 1 < shape.length) {
      for (let i = 0; i < shape[axis]; i++) copy(axis + 1, from + i, to + i);
    } else {
      const end = from + shape[axis];
      target.set(source.subarray?.(from, end) ?? source.slice(from, end), to);
    }
  }

  copy(0, 0, 0);
}

/** The box of shape `part` at the start of a tensor, at the start of a new one of shape `room`. */
export function inCorner(values: ArrayLike<number>, shape: number[], room: number[], part = room) {
  const [result, corner] = [new Float32Array(sizeOfShape(room)), shape.map(() => 0)];
  copyBox([values, shape, corner], [result, room, corner], part);
  return result;
}
