"""Seeded hands in front of a simulated camera. They prove the plumbing, never the accuracy."""

from firmware_bridge.simulator.camera import SimulatedCamera, Visit
from firmware_bridge.simulator.hand import SimulatedHand, empty_scene
from firmware_bridge.simulator.sensor import SimulatedSensor
from firmware_bridge.simulator.sheets import Sheet

__all__ = ["Sheet", "SimulatedCamera", "SimulatedHand", "SimulatedSensor", "Visit", "empty_scene"]
