"""Recipe -> Trainer -> calibrated, saved model."""
