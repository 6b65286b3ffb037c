"""The steps that the nodes and bags both take with a camera's messages. Nothing here needs ROS or a file."""
