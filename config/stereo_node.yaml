# Every value here is the default. Each parameter in enhance_node.yaml may be set here too, for both cameras.
/**:
  ros__parameters:
    # Most seconds between the stamps of a pair. Keep it under half the time between frames.
    # 0 pairs equal stamps only, as from a hardware trigger.
    sync_tolerance: 0.01
