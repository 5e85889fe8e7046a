exports_files([
    "denoised_by_pytorch.wav",
    "denoiser.pte",
    "noisy.wav",
    "quieter_test.sh",
])
