# The shipped `dbfnet`: a short run after `dbfnet-base`, with more open water and more obstructions.
start_from: runs/dbfnet-base/best.safetensors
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
  open_water: 0.33
  lamp: 0.3
  grey: 0.02
  air: 0.26
  air_submerged: 0.5
  unpaired: 0.08
  obstructed: 0.5
look: {stretch: 0.66, neutral: 1, shadows: 0.28, local_contrast: 3.4, detail: 0.13}
loss: {log_l2: 1, l1: 3, ssim: 6, gain: 0.1, chroma_gain: 0.3, overshoot: 5, disturbance: 30, in_air: 3}
optimiser: {kind: muon, rate: 0.0015, weight_decay: 0.08, schedule: linear, warm_up: 0.02}
batch: 48
epochs: 25
validate_every: 25
seed: 1
precision: bf16-mixed
