"""The learners that ours is compared with."""
