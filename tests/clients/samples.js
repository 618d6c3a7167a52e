// @ts-check
// Made-up content that is too large for one result.
import crypto from 'node:crypto';
import zlib from 'node:zlib';

/**
 * @param {number} count
 * @param {(number: number) => string} line
 */
export const linesOf = (count, line) => Array.from({ length: count }, (_, index) => `${line(index + 1)}\n`).join('');

export const SOURCE = linesOf(6000, (n) => `  if (total_${n} > limit) return report("step ${n}", total_${n}, limit);`);

/** Grows when it is written as JSON, and has more bytes than characters. */
export const AWKWARD = linesOf(6000, (n) => `${n}\t"引用符" \\"\\\\" '日本語の文章と中文的句子' C:\\dir\\"한국어" <&> 😀`);

/** Thousands of files with the long paths of a Java project. */
export const TREE = Object.fromEntries(
  Array.from({ length: 3000 }, (_, n) => [`src/main/java/org/example/billing/part${n % 30}/InvoiceRule${n}.java`, '']),
);

/**
 * @param {string} type
 * @param {Buffer} data
 */
function pngChunk(type, data) {
  const chunk = Buffer.alloc(data.length + 12);
  chunk.writeUInt32BE(data.length);
  chunk.write(type, 4);
  data.copy(chunk, 8);
  chunk.writeUInt32BE(zlib.crc32(chunk.subarray(4, -4)), chunk.length - 4);
  return chunk;
}

/**
 * A square of grey noise, which does not compress.
 * @param {number} side
 */
export function noisePng(side) {
  const header = Buffer.alloc(13);
  header.writeUInt32BE(side, 0);
  header.writeUInt32BE(side, 4);
  header.writeUInt8(8, 8); // Bits per pixel.
  const rows = Array.from({ length: side }, () => Buffer.concat([Buffer.of(0), crypto.randomBytes(side)]));
  return Buffer.concat([
    Buffer.from('\x89PNG\r\n\x1a\n', 'latin1'),
    pngChunk('IHDR', header),
    pngChunk('IDAT', zlib.deflateSync(Buffer.concat(rows))),
    pngChunk('IEND', Buffer.alloc(0)),
  ]);
}
