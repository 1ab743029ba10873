// Turning the bytes of an answer into what answers.ts describes.

interface PackedRows {
  keys: string[];
  /** The columns in which a number N stands for the Nth text of these columns, from 0. */
  shared: number[];
  rows: unknown[][];
}

export interface Reply {
  value: unknown;
  bytes: number;
}

function isPacked(member: unknown): member is PackedRows {
  return (
    typeof member === "object" && member !== null && !Array.isArray(member) && "rows" in member
  );
}

function unpack({ keys, shared, rows }: PackedRows): object[] {
  const texts: string[] = [];
  return rows.map((cells) => {
    for (const column of shared) {
      const cell = cells[column];
      if (typeof cell === "string") texts.push(cell);
      else if (typeof cell === "number") cells[column] = texts[cell];
    }
    const row: Record<string, unknown> = {};
    keys.forEach((key, index) => (row[key] = cells[index]));
    return row;
  });
}

/** Throws the error that it holds, if it holds one. */
export async function readReply(response: Response, isJson: boolean): Promise<Reply> {
  const bytes = new Uint8Array(await response.arrayBuffer());
  if (!isJson) return { value: bytes, bytes: bytes.length };
  const value = JSON.parse(new TextDecoder().decode(bytes)) as Record<string, unknown>;
  if (typeof value.error === "string") throw new Error(value.error);
  for (const [key, member] of Object.entries(value))
    if (isPacked(member)) value[key] = unpack(member);
  return { value, bytes: bytes.length };
}
