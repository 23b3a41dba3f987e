"""A walking policy as another project would export it. It imports nothing of ours.

It is a hand-designed trot, with Unitree's joint order, legged_gym's observations and velocity commands only.
Its gait clock is either an observation, or its own recurrent memory.
"""

import math

import torch

JOINTS = [f"{leg}_{part}_joint" for leg in ("FR", "FL", "RR", "RL") for part in ("hip", "thigh", "calf")]
HZ = 3.0
LAYOUT = f"""
format = 1
joints = {JOINTS}
default_angles = {[0.0, 0.8, -1.5] * 4}
action_scale = 0.25
kp = 50
kd = 2.5
period = 0.02
commands = {{ vx = [-0.5, 0.5], vy = [-0.3, 0.3], yaw_rate = [-0.8, 0.8] }}
observation = [
    {{ term = "linear_velocity", scale = 2 }},
    {{ term = "angular_velocity", scale = 0.25 }},
    {{ term = "gravity" }},
    {{ term = "commands", scale = [2, 2, 0.25] }},
    {{ term = "joint_positions" }},
    {{ term = "joint_velocities", scale = 0.05 }},
    {{ term = "last_action" }},
]
"""
CLOCKED_LAYOUT = "gait_hz = 3.0" + LAYOUT.replace('"last_action" },', '"last_action" }, { term = "clock" },')


def _trot(observation, phase):
    front, left = torch.tensor([1.0, 1.0, -1.0, -1.0]), torch.tensor([-1.0, 1.0, -1.0, 1.0])
    spin, gravity = observation[:, 3:5] * 4, observation[:, 6:8]
    pace, turn = observation[:, 9:11] / 2, observation[:, 11:12] * 4
    leg_phase = phase + math.pi * (front * left > 0)
    stride, lift = torch.cos(leg_phase) / (4 * HZ), torch.relu(-torch.sin(leg_phase))
    # The legs sag and scuff, which costs about 0.25 m/s.
    x = -0.02 + stride * (pace[:, :1] + 0.25 - 0.14 * left * turn) + 0.15 * gravity[:, :1]
    y = 0.02 * left + stride * (pace[:, 1:] + 0.19 * front * turn) + 0.15 * gravity[:, 1:]
    nose_down, left_down = 5 * gravity[:, :1] + spin[:, 1:], 5 * gravity[:, 1:] - spin[:, :1]
    depth = 0.28 - 0.06 * lift + 0.01 * (front * nose_down + left * left_down)
    bend = torch.acos(torch.clamp(torch.sqrt(x * x + y * y + depth * depth) / 0.426, max=0.97))
    sag = torch.clamp(1 + 2 * torch.sin(leg_phase), 0, 2) / 50
    angles = [torch.atan(y / depth) - 2 * left * sag, bend - torch.atan(x / depth), 7 * sag - 2 * bend]
    return 4 * (torch.stack(angles, dim=2) - torch.tensor([0.0, 0.8, -1.5])).flatten(1)


class Clocked(torch.nn.Module):
    def forward(self, observation):
        return _trot(observation, torch.atan2(observation[:, 48:49], observation[:, 49:50] + 1e-9))


class Recurrent(torch.nn.Module):
    def forward(self, observation, memory):
        return _trot(observation, memory), torch.remainder(memory + 2 * math.pi * HZ * 0.02, 2 * math.pi)


def export(path, clocked):
    module, inputs = (
        (Clocked(), [torch.ones(1, 50)]) if clocked else (Recurrent(), [torch.ones(1, 48), torch.ones(1, 1)])
    )
    torch.onnx.export(module.eval(), tuple(inputs), path, verbose=False)
    path.with_suffix(".toml").write_text(CLOCKED_LAYOUT if clocked else LAYOUT)
    return path
