// swift-tools-version:5.9
import PackageDescription

#if os(Linux)
// From the SDK, through PKG_CONFIG_PATH.
let library = Target.systemLibrary(name: "CWick", pkgConfig: "wick")
#else
// Written by build_xcframework.
let library = Target.binaryTarget(name: "CWick", path: "CWick.xcframework")
#endif

let package = Package(
  name: "Wick",
  platforms: [.iOS(.v15), .macOS(.v12)],
  products: [.library(name: "Wick", targets: ["Wick"]), .library(name: "WickTasks", targets: ["WickTasks"])],
  targets: [
    library,
    .target(name: "Wick", dependencies: ["CWick"],
            linkerSettings: [.linkedLibrary("c++", .when(platforms: [.iOS, .macOS]))]),
    .target(name: "WickTasks", dependencies: ["Wick"],
            linkerSettings: [.linkedLibrary("wick_tasks", .when(platforms: [.linux]))]),
    .executableTarget(name: "Denoise", dependencies: ["Wick"]),
    .testTarget(name: "WickTests", dependencies: ["Wick", "WickTasks"]),
  ]
)
