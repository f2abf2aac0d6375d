"""The record of runs on the state branch, and the rules that guard it."""
