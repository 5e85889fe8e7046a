// Text to tokens, and back.
import CWick
import Foundation
import Wick

public final class Tokenizer: @unchecked Sendable {
  private let handle: OpaquePointer?

  /// From a tokenizer.json, or a converted model.
  public init(contentsOf url: URL) throws {
    var handle: OpaquePointer?
    try Lender.lending { lender in try check { wick_tokenizer_load(lender.source(url), &handle, $0) } }
    self.handle = handle
  }

  deinit { wick_tokenizer_free(handle) }

  /// `addSpecial` adds what the model expects around a text. A special token's spelling is plain text, unless allowed.
  public func encode(_ text: String, addSpecial: Bool = true, allowSpecial: Bool = false) throws -> [Int32] {
    let flags = UInt32((addSpecial ? WICK_ADD_SPECIAL : 0) | (allowSpecial ? WICK_ALLOW_SPECIAL : 0))
    var tokens: UnsafeMutablePointer<Int32>?
    var count = 0
    defer { wick_tokenizer_free_result(tokens) }
    try check { wick_tokenizer_encode(handle, text, text.utf8.count, flags, &tokens, &count, $0) }
    return Array(UnsafeBufferPointer(start: tokens, count: count))
  }

  /// Leaves out special tokens, unless they are allowed.
  public func decode(_ tokens: [Int32], allowSpecial: Bool = false) throws -> String {
    let flags = UInt32(allowSpecial ? WICK_ALLOW_SPECIAL : 0)
    var bytes: UnsafeMutablePointer<CChar>?
    var size = 0
    defer { wick_tokenizer_free_result(bytes) }
    try check { wick_tokenizer_decode(handle, tokens, tokens.count, flags, &bytes, &size, $0) }
    return text(bytes, size: size)
  }
}
