// An input that lies where its method keeps it.
import CWick

final class Place {
  let bytes: UnsafeMutableRawBufferPointer
  /// It points into this object.
  let value: wick_value

  /// The sizes, and then the strides.
  private let numbers: UnsafeMutablePointer<Int64>

  init(_ method: OpaquePointer?, _ index: Int, _ described: wick_value, shape: [Int]) throws {
    var data: UnsafeMutableRawPointer?
    try check { wick_method_input_place(method, index, &data, $0) }
    let form = Description(described)
    guard shape.count == form.shape.count, zip(shape, form.shape).allSatisfy({ 0...$1 ~= $0 }) else {
      throw WickError(status: .invalidInput, description: "input \(index): \(shape) is not within \(form.shape)")
    }
    let numbers = UnsafeMutablePointer<Int64>.allocate(capacity: 2 * shape.count)
    var count = 1
    for dim in shape.indices.reversed().sorted(by: { described.strides[$0] < described.strides[$1] }) {
      (numbers[dim], numbers[shape.count + dim]) = (Int64(shape[dim]), Int64(count))
      count *= shape[dim]
    }
    var value = described
    (value.sizes, value.strides) = (UnsafePointer(numbers), UnsafePointer(numbers + shape.count))
    value.data = UnsafeRawPointer(data)
    (self.numbers, self.value) = (numbers, value)
    bytes = UnsafeMutableRawBufferPointer(start: data, count: count * form.dtype.size)
  }

  deinit { numbers.deallocate() }
}
