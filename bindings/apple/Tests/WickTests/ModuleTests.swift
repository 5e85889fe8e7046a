// WICK_CASES names a folder into which test/conformance/exported.tar.gz has been unpacked, and to which
// test/api/testdata/named.pte has been copied.
import Foundation
import Wick
import XCTest

final class ModuleTests: XCTestCase {
  private func file(_ path: String) throws -> URL {
    let cases = try XCTUnwrap(ProcessInfo.processInfo.environment["WICK_CASES"], "set WICK_CASES")
    return URL(fileURLWithPath: "\(cases)/programs/\(path)")
  }

  private func program(_ name: String) throws -> Module { try Module(contentsOf: file("\(name)/model.pte")) }

  private func filled(_ element: Float, _ shape: Int...) throws -> Value {
    .tensor(try Tensor([Float](repeating: element, count: shape.reduce(1, *)), shape: shape))
  }

  private func assertRefused<T>(
    _ status: WickError.Status, _ words: String, line: UInt = #line, _ body: () throws -> T
  ) {
    XCTAssertThrowsError(try body(), line: line) { error in
      XCTAssertEqual((error as? WickError)?.status, status, line: line)
      XCTAssertTrue("\(error)".contains(words), "\(error)", line: line)
    }
  }

  func testNumbersAndNone() throws {
    let module = try program("io/numbers_in")
    XCTAssertEqual(try module.describeInputs().map(\.dtype), [.float32, .int64, .float64, .bool])
    XCTAssertEqual(try module.describeOutputs().map(\.shape), [[4]])
    XCTAssertEqual(try module.run([filled(2, 4), .int(3), .double(0.5), .bool(true)]), [try filled(6.5, 4)])
    let outputs = try program("io/none_and_numbers_out").run([filled(1, 3)])
    XCTAssertEqual(outputs, [.none, try filled(2, 3), .int(7), .none, .double(2.5), .bool(false)])
  }

  func testALoopCopiesNothing() throws {
    let module = try program("io/none_and_numbers_out")
    var results = [Float](repeating: 0, count: 3)
    let none = UnsafeMutableRawBufferPointer(start: nil, count: 0)
    let shapes = try results.withUnsafeMutableBytes { buffer in
      try module.runInPlace(shapes: [[3]], into: [none, buffer, none, none, none, none]) {
        $0[0].initializeMemory(as: Float.self, repeating: 1)
      }
    }
    XCTAssertEqual(shapes[1], [3])
    XCTAssertEqual(results, [2, 2, 2])
    assertRefused(.invalidInput, "is not within") { try module.runInPlace(shapes: [[4]], into: []) { _ in } }
  }

  func testNamesMetadataAndSeed() throws {
    let module = try Module(contentsOf: file("../named.pte"))
    XCTAssertEqual(try module.describeInputs().map(\.name), ["x", "state.total", "bias", "gain"])
    let outputs = try module.run(named: ["gain": filled(3, 2), "state.total": filled(10, 2), "x": filled(2, 2)])
    XCTAssertEqual(outputs["y"], try filled(6, 2))
    assertRefused(.invalidInput, "no input is called 'z'") { try module.run(named: ["z": filled(1, 2)]) }
    XCTAssertEqual(try module.metadata()["labels"], [.string("yes"), .string("no")])

    let noises = try [7, 7, 8].map { (seed: UInt64) in
      try Module(contentsOf: file("../named.pte"), seed: seed).run([filled(0, 2)], method: "noise")
    }
    XCTAssertEqual(noises[0], noises[1])
    XCTAssertNotEqual(noises[0], noises[2])
  }

  func testDataFiles() throws {
    let weights = try file("data/ptd/_default_external_constant.ptd")
    let module = try Module(contentsOf: file("data/ptd/model.pte"), dataFiles: [weights])
    XCTAssertEqual(try module.run([filled(1, 2, 6)]).count, 1)
    assertRefused(.notFound, "weight") { try program("data/ptd").run([filled(1, 2, 6)]) }
  }

  func testState() throws {
    // Each call adds its input to a total, and gives twice that.
    let module = try program("state/zero_start")
    _ = try module.run([filled(1, 2, 3)])
    let state = try module.saveState()
    try module.reset()
    XCTAssertEqual(try module.run([filled(5, 2, 3)]), [try filled(10, 2, 3)])
    try module.restoreState(state)
    XCTAssertThrowsError(try module.restoreState(state.dropLast()))
    XCTAssertEqual(try module.run([filled(1, 2, 3)]), [try filled(4, 2, 3)])
  }

  func testRefusalsNameTheCause() throws {
    assertRefused(.ioError, "absent") { try program("absent") }
    let module = try program("methods/two")
    XCTAssertEqual(module.methods.sorted(), ["decode", "encode"])
    assertRefused(.notFound, "forward") { try module.run([]) }
    assertRefused(.invalidInput, "[9]") { try module.run([filled(1, 9)], method: "encode") }
    assertRefused(.invalidInput, "20 bytes") { try Tensor([Float](repeating: 0, count: 5), shape: [2, 3]) }
    assertRefused(.invalidInput, "0 bytes") { try Tensor([Float](), shape: [1 << 32, 1 << 32]) }
    assertRefused(.invalidInput, "float32") { try filled(1, 2).tensor().elements(as: Int32.self) }
    assertRefused(.limitExceeded, "memory") {
      try Module(contentsOf: file("state/zero_start/model.pte"), memoryLimit: 1).describeInputs()
    }
  }

  func testEachThreadGetsItsOwnOutputs() throws {
    let module = try program("io/none_and_numbers_out")
    let calls = try (0..<200).map { (try filled(Float($0), 3), try filled(Float($0 + 1), 3)) }
    DispatchQueue.concurrentPerform(iterations: calls.count) { i in
      XCTAssertEqual(try? module.run([calls[i].0])[1], calls[i].1)
    }
  }
}
