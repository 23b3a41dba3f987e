"""Robot models, terrain, the Robot and Controller interfaces, and the control loop."""
