# The shipped `kln-lsui`: KLN under the plain grid head, copying the references of LSUI.
network: {architecture: kln, head: grid, width: 16}
size: 64
data:
  train: [{folder: lsui/train}]
  validation: [{folder: lsui/val}]
  credit: LSUI, by Lintao Peng, Chunli Zhu and Liheng Bian
  terms: Its authors ask for citation and state no data licence
augment: {crop: 0.7, flip: true, rehaze: 0.3, submerge: 0.05, clean: 0.06, open_water: 0.03, lamp: 0.04, grey: 0.02, full_range: true}
loss: {log_l2: 1, ssim: 8, gain: 0.3}
optimiser: {kind: muon, rate: 0.004, weight_decay: 0.12, schedule: linear, warm_up: 0.01}
batch: 64
epochs: 540
validate_every: 20
precision: bf16-mixed
