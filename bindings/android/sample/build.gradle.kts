// An app module, to include in a Gradle project. Run bindings/android/build_aar first.
plugins {
    id("com.android.application")
    id("org.jetbrains.kotlin.android")
}

android {
    namespace = "wick.sample"
    compileSdk = 35
    defaultConfig { minSdk = 24 }
    kotlinOptions { jvmTarget = "1.8" }
    // Wick can map only assets that are not compressed.
    androidResources { noCompress += listOf("pte", "ptd") }
    sourceSets["main"].apply {
        manifest.srcFile("AndroidManifest.xml")
        java.srcDir(".")
        assets.srcDir("../../../examples/denoise")
    }
}

dependencies { implementation(files("../../../dist/wick.aar")) }
