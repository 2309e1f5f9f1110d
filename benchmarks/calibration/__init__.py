"""The estimators against planted truth, on simulated platforms: python -m benchmarks.calibration"""
