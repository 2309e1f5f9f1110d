"""The steps that check the analysis: robustness and calibration."""
