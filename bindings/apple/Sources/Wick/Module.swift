// Loading and running programs.
import CWick
import Foundation

/// A program and its state. Any thread may use it, and calls take turns.
public final class Module: @unchecked Sendable {
  public let methods: [String]

  private let metadataKeys: [String]
  private let instance: OpaquePointer?
  /// Held from the start of a call until its outputs are copied.
  private let turn = NSLock()
  /// Guards `running`, and is never held for long.
  private let cancellation = NSLock()
  private var running: OpaquePointer?

  /// Maps a .pte file and the .ptd files with its weights. For the options, where 0 is the default, see `wick_options`.
  public init(
    contentsOf url: URL, dataFiles: [URL] = [],
    threads: Int32 = 0, instructionLimit: UInt64 = 0, memoryLimit: UInt64 = 0, seed: UInt64 = 0,
    precision: Precision = .float32
  ) throws {
    let paths = ([url] + dataFiles).map { strdup($0.path) }
    defer { paths.forEach { free($0) } }
    let sources = paths.map { path in
      var source = wick_source()
      source.struct_size = UInt32(MemoryLayout<wick_source>.stride)
      source.path = UnsafePointer(path)
      return source
    }
    var program: OpaquePointer?
    try check { wick_program_load(sources, Array(sources.dropFirst()), dataFiles.count, &program, $0) }
    defer { wick_program_free(program) }

    var options = wick_options()
    options.struct_size = UInt32(MemoryLayout<wick_options>.stride)
    (options.threads, options.instruction_limit, options.memory_limit) = (threads, instructionLimit, memoryLimit)
    (options.seed, options.precision) = (seed, precision.rawValue)
    var instance: OpaquePointer?
    try check { wick_instance_create(program, &options, &instance, $0) }
    self.instance = instance
    let names = (0..<wick_program_method_count(program)).map { String(cString: wick_program_method_name(program, $0)) }
    methods = names
    metadataKeys = names.indices.filter { wick_program_method_is_metadata(program, $0) != 0 }.map { names[$0] }
  }

  deinit { wick_instance_free(instance) }

  /// What the file stores by key, such as "sample_rate": one value, or one for each item of a list.
  public func metadata() throws -> [String: [Value]] {
    var entries: [String: [Value]] = [:]
    for key in metadataKeys { entries[key] = try run([], method: key) }
    return entries
  }

  /// This also loads the method, which its first call would do otherwise.
  public func describeInputs(of method: String = "forward") throws -> [Description] {
    try using(method) { handle in
      try values(of: handle, wick_method_input_count, wick_method_describe_input).enumerated().map {
        Description($0.element, name: String(cString: wick_method_input_name(handle, $0.offset)))
      }
    }
  }

  public func describeOutputs(of method: String = "forward") throws -> [Description] {
    try using(method) { handle in
      try values(of: handle, wick_method_output_count, wick_method_describe_output).enumerated().map {
        Description($0.element, name: String(cString: wick_method_output_name(handle, $0.offset)))
      }
    }
  }

  public func run(_ inputs: [Value], method: String = "forward") throws -> [Value] {
    try using(method) { handle in
      try perform(handle, inputs) { lent, error in wick_method_run(handle, lent, lent.count, error) }
    }
  }

  /// Inputs and outputs by `Description.name`. Inputs that were None at export may be left out.
  public func run(named inputs: [String: Value], method: String = "forward") throws -> [String: Value] {
    let copies = inputs.keys.map { strdup($0) }
    defer { copies.forEach { free($0) } }
    let names: [UnsafePointer<CChar>?] = copies.map { UnsafePointer($0) }
    return try using(method) { handle in
      let outputs = try perform(handle, Array(inputs.values)) { lent, error in
        wick_method_run_named(handle, names, lent, lent.count, error)
      }
      var named: [String: Value] = [:]
      for (index, output) in outputs.enumerated() {
        named[String(cString: wick_method_output_name(handle, index))] = output
      }
      return named
    }
  }

  /// A call that copies nothing, for a method whose inputs are tensors of these `shapes`. `fill` writes them where the
  /// method keeps them, in its own order of dimensions, and must not keep the pointers. The outputs go to `buffers`,
  /// which have room for their largest shapes. Returns the shapes that they have.
  @discardableResult
  public func runInPlace(
    shapes: [[Int]], into buffers: [UnsafeMutableRawBufferPointer], method: String = "forward",
    fill: ([UnsafeMutableRawBufferPointer]) throws -> Void
  ) throws -> [[Int]] {
    try using(method) { handle in
      let described = try values(of: handle, wick_method_input_count, wick_method_describe_input)
      guard shapes.count == described.count else {
        let text = "\(method) takes \(described.count) inputs, but got \(shapes.count) shapes"
        throw WickError(status: .invalidInput, description: text)
      }
      let places = try shapes.indices.map { try Place(handle, $0, described[$0], shape: shapes[$0]) }
      try fill(places.map(\.bytes))
      cancellation.withLock { running = handle }
      defer { cancellation.withLock { running = nil } }
      let lent = buffers.map { wick_buffer(data: $0.baseAddress, capacity: $0.count) }
      try withExtendedLifetime(places) {
        try check { wick_method_run_in_place(handle, places.map(\.value), places.count, lent, lent.count, $0) }
      }
      return try values(of: handle, wick_method_output_count, wick_method_output).map { Description($0).shape }
    }
  }

  /// Makes the running call, if there is one, throw `.cancelled` before its next instruction.
  public func cancel() {
    cancellation.withLock { wick_method_cancel(running) }
  }

  /// Gives the state its first values again.
  public func reset() throws {
    try turn.withLock { try check { wick_instance_reset(instance, $0) } }
  }

  public func saveState() throws -> [UInt8] {
    try turn.withLock {
      var size = 0
      try check { wick_instance_save_state(instance, nil, 0, &size, $0) }
      var state = [UInt8](repeating: 0, count: size)
      let capacity = size
      try check { wick_instance_save_state(instance, &state, capacity, &size, $0) }
      return state
    }
  }

  /// Throws, and changes nothing, if the state is damaged or was saved from another program.
  public func restoreState(_ state: [UInt8]) throws {
    try turn.withLock { try check { wick_instance_restore_state(instance, state, state.count, $0) } }
  }

  private func perform(_ handle: OpaquePointer?, _ inputs: [Value], _ run: Run) throws -> [Value] {
    cancellation.withLock { running = handle }
    defer { cancellation.withLock { running = nil } }
    try call(run, inputs[...], [])
    return try values(of: handle, wick_method_output_count, wick_method_output).map(Value.init(copying:))
  }

  private func using<Result>(_ method: String, _ body: (OpaquePointer?) throws -> Result) throws -> Result {
    // The handle and the outputs belong to the instance, which deinit frees.
    defer { withExtendedLifetime(self) {} }
    return try turn.withLock {
      var handle: OpaquePointer?
      try check { wick_instance_method(instance, method, &handle, $0) }
      return try body(handle)
    }
  }
}

private typealias Run = ([wick_value], UnsafeMutablePointer<wick_error>) -> wick_status

/// Swift lends an array's address only within a closure, so this nests one level for each input.
private func call(_ run: Run, _ inputs: ArraySlice<Value>, _ lent: [wick_value]) throws {
  guard let (kind, tensor) = try inputs.first?.stored() else {
    return try check { run(lent, $0) }
  }
  try tensor.shape.map(Int64.init).withUnsafeBufferPointer { sizes in
    try tensor.bytes.withUnsafeBytes { bytes in
      var value = emptyValue()
      (value.kind, value.dtype, value.rank) = (Int32(kind), tensor.dtype.code, Int32(clamping: sizes.count))
      (value.sizes, value.data) = (sizes.baseAddress, bytes.baseAddress)
      try call(run, inputs.dropFirst(), lent + [value])
    }
  }
}

private func emptyValue() -> wick_value {
  var value = wick_value()
  value.struct_size = UInt32(MemoryLayout<wick_value>.stride)
  return value
}

private func values(
  of method: OpaquePointer?,
  _ count: (OpaquePointer?) -> Int,
  _ get: (OpaquePointer?, Int, UnsafeMutablePointer<wick_value>?, UnsafeMutablePointer<wick_error>?) -> wick_status
) throws -> [wick_value] {
  try (0..<count(method)).map { index in
    var value = emptyValue()
    try check { get(method, index, &value, $0) }
    return value
  }
}
