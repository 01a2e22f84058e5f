// NOT YET RUN: this was written from Apple's headers, without a Mac. It needs macOS 13.2.
//
// Runs a call description on noise and prints a recording for `halfpixel verify`:
//     swift record_mpsgraph.swift mpsgraph_resize.json > recording.json
// It takes one float32 input of fixed shape, resizes with `size` and `layout`, and sliceTensor with
// `dimension`. Keys and values must be spelled as Apple spells them.

// Without it, MTLCreateSystemDefaultDevice finds no device in a command-line tool.
import CoreGraphics
import Foundation
import Metal
import MetalPerformanceShadersGraph

typealias Object = [String: Any]

let layouts: [String: MPSGraphTensorNamedDataLayout] = [
    "NHWC": .NHWC, "NCHW": .NCHW, "HWC": .HWC, "CHW": .CHW, "HW": .HW,
]
let roundings: [String: MPSGraphResizeNearestRoundingMode] = [
    "roundPreferCeil": .roundPreferCeil, "roundPreferFloor": .roundPreferFloor, "ceil": .ceil, "floor": .floor,
    "roundToEven": .roundToEven, "roundToOdd": .roundToOdd,
]
let supportedKeys: Set<String> = [
    "op", "inputs", "output", "size", "layout", "mode", "nearestRoundingMode", "centerResult", "alignCorners",
    "dimension", "start", "length",
]

func bytes<T>(_ values: [T]) -> Data { values.withUnsafeBufferPointer { Data(buffer: $0) } }

func entry(_ values: [Float], _ shape: [NSNumber]) -> Object {
    let data = values.map { value -> Any in
        if value.isFinite { return Double(value) }
        return value.isNaN ? "nan" : value > 0 ? "inf" : "-inf"
    }
    return ["dtype": "float32", "shape": shape, "data": data]
}

func apply(_ call: Object, to image: MPSGraphTensor, in graph: MPSGraph) -> MPSGraphTensor {
    precondition(supportedKeys.isSuperset(of: call.keys), "cannot record \(call)")
    let op = call["op"] as! String
    if op == "sliceTensor" {
        return graph.sliceTensor(
            image, dimension: call["dimension"] as! Int, start: call["start"] as! Int,
            length: call["length"] as! Int, name: nil)
    }
    let sides = (call["size"] as! [NSNumber]).map { $0.int32Value }
    let size = graph.constant(bytes(sides), shape: [2], dataType: .int32)
    let layout = layouts[call["layout"] as! String]!
    let centers = call["centerResult"] as? Bool ?? false
    let corners = call["alignCorners"] as? Bool ?? false
    if op == "resizeNearest" {
        let rounding = roundings[call["nearestRoundingMode"] as? String ?? "roundPreferCeil"]!
        return graph.resizeNearest(
            image, sizeTensor: size, nearestRoundingMode: rounding, centerResult: centers,
            alignCorners: corners, layout: layout, name: nil)
    }
    let mode: MPSGraphResizeMode = call["mode"] as? String == "nearest" ? .nearest : .bilinear
    return graph.resize(
        image, sizeTensor: size, mode: mode, centerResult: centers, alignCorners: corners, layout: layout, name: nil)
}

let file = try Data(contentsOf: URL(fileURLWithPath: CommandLine.arguments[1]))
let description = try JSONSerialization.jsonObject(with: file) as! Object
let input = (description["inputs"] as! [Object])[0]
let inputName = input["name"] as! String
let shape = input["shape"] as! [NSNumber]

let graph = MPSGraph()
var tensors = [inputName: graph.placeholder(shape: shape, dataType: .float32, name: nil)]
for call in description["calls"] as! [Object] {
    tensors[call["output"] as! String] = apply(call, to: tensors[(call["inputs"] as! [String])[0]]!, in: graph)
}

let gpu = MTLCreateSystemDefaultDevice()!
let noise = (0..<shape.reduce(1) { $0 * $1.intValue }).map { _ in Float.random(in: 0...255) }
let fed = MPSGraphTensorData(
    device: MPSGraphDevice(mtlDevice: gpu), data: bytes(noise), shape: shape, dataType: .float32)
let outputNames = description["outputs"] as! [String]
let results = graph.run(
    feeds: [tensors[inputName]!: fed], targetTensors: outputNames.map { tensors[$0]! }, targetOperations: nil)

var outputs: Object = [:]
for name in outputNames {
    let result = results[tensors[name]!]!
    var values = [Float](repeating: 0, count: result.shape.reduce(1) { $0 * $1.intValue })
    result.mpsndarray().readBytes(&values, strideBytes: nil)
    outputs[name] = entry(values, result.shape)
}
let recording: Object = [
    "device": "\(gpu.name), macOS \(ProcessInfo.processInfo.operatingSystemVersionString)",
    "cases": [["inputs": [inputName: entry(noise, shape)], "outputs": outputs]],
]
FileHandle.standardOutput.write(try JSONSerialization.data(withJSONObject: recording))
