# For the topside computer of a BlueROV2. Each parameter in enhance_node.yaml may be set here too.
/**:
  ros__parameters:
    source: udp://0.0.0.0:5600        # where BlueOS sends the camera
    stream_to: udp://127.0.0.1:5602   # the port to set in the pilot's viewer
