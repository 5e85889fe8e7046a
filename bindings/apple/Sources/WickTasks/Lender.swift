// Swift's strings and URLs as the C structs of one call.
import CWick
import Foundation
import Wick

/// Owns what it lends, until it is released.
final class Lender {
  private var allocations: [UnsafeMutableRawPointer] = []

  deinit { allocations.forEach { $0.deallocate() } }

  static func lending<Result>(_ body: (Lender) throws -> Result) rethrows -> Result {
    let lender = Lender()
    return try withExtendedLifetime(lender) { try body(lender) }
  }

  /// The items must be plain C values.
  func array<Item>(_ items: [Item]) -> UnsafePointer<Item> {
    let copy = UnsafeMutablePointer<Item>.allocate(capacity: items.count)
    copy.initialize(from: items, count: items.count)
    allocations.append(UnsafeMutableRawPointer(copy))
    return UnsafePointer(copy)
  }

  func string(_ text: String) throws -> UnsafePointer<CChar> {
    if text.utf8.contains(0) { throw WickError(status: .invalidInput, description: "the text has a null character") }
    return array(Array(text.utf8CString))
  }

  func sources(_ urls: [URL]) -> UnsafePointer<wick_source> {
    array(urls.map { url in
      var source = wick_source()
      source.struct_size = structSize(source)
      source.path = array(Array(url.path.utf8CString))
      return source
    })
  }

  func source(_ url: URL?) -> UnsafePointer<wick_source>? { url.map { sources([$0]) } }

  func options(threads: Int32) -> UnsafePointer<wick_options> {
    var options = wick_options()
    (options.struct_size, options.threads) = (structSize(options), threads)
    return array([options])
  }
}

func structSize<Struct>(_: Struct) -> UInt32 { UInt32(MemoryLayout<Struct>.stride) }

func text(_ bytes: UnsafePointer<CChar>?, size: Int) -> String {
  String(decoding: UnsafeRawBufferPointer(start: bytes, count: size), as: UTF8.self)
}

extension NSRecursiveLock {
  func holding<Result>(_ body: () throws -> Result) rethrows -> Result {
    lock()
    defer { unlock() }
    return try body()
  }
}
