// Runs the example's denoiser, from the app's assets, on a second of hiss.
package wick.sample

import android.app.Activity
import android.os.Bundle
import android.widget.TextView
import kotlin.concurrent.thread
import kotlin.math.log10
import kotlin.random.Random
import wick.Assets
import wick.Value
import wick.WickException

class DenoiseActivity : Activity() {
    override fun onCreate(state: Bundle?) {
        super.onCreate(state)
        val view = TextView(this)
        setContentView(view)
        thread {
            val message = try { denoise() } catch (error: WickException) { error.message }
            runOnUiThread { view.text = message }
        }
    }

    private fun denoise(): String = Assets.load(assets, "denoiser.pte").use { module ->
        val hiss = FloatArray(16000) { 0.2f * Random.nextFloat() - 0.1f }
        val (output) = module.run(Value.tensor(hiss, 1, 16000))
        "%.0f dB quieter".format(decibels(hiss) - decibels(output.toFloatArray()))
    }

    private fun decibels(audio: FloatArray) = 10 * log10(audio.map { it * it }.sum())
}
