"""Grows a sum of trees and slopes, one term at a time, and estimates its parts."""
