# The first of two runs that make the shipped `dbfnet`: DBFNet's trunk under the bounded grid head, trained for vehicles.
network: {architecture: dbfnet, head: bounded, width: 16, modules: 1}
size: 32
data:
  train: [{folder: lsui/train}]
  validation: [{folder: lsui/val}]
  air: [{folder: air/clic, limit: 30}, {folder: air/gb82, limit: 18}]
  unpaired: [{folder: vehicle/basin, limit: 70}]
  credit: >-
    LSUI, by Lintao Peng, Chunli Zhu and Liheng Bian; photographs from CLIC 2025 and from Gianni Rosato's GB82;
    AUV frames from Beaver AUV, Montana State RoboCatz and AVBotz
  terms: >-
    LSUI's authors ask for citation and state no data licence. CLIC is under the Unsplash License, GB82 is CC0,
    and the AUV frames are under the MIT licence
augment:
  crop: 0.65
  flip: true
  rehaze: 0.2
  submerge: 0.05
  open_water: 0.2
  lamp: 0.28
  grey: 0.02
  air: 0.27
  air_submerged: 0.62
  unpaired: 0.06
  obstructed: 0.33
look: {stretch: 0.7, neutral: 1, shadows: 0.3, local_contrast: 3.2, detail: 0.125}
loss: {log_l2: 1, l1: 3, ssim: 6, gain: 0.1, chroma_gain: 0.3, overshoot: 7, disturbance: 25, in_air: 1.5}
optimiser: {kind: muon, rate: 0.005, weight_decay: 0.08, schedule: linear, warm_up: 0.02}
batch: 48
epochs: 100
validate_every: 10
precision: bf16-mixed
