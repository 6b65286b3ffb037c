<?xml version="1.0" encoding="UTF-8"?>
<!--
  For a process that sends large frames best effort, such as a camera driver. Fast DDS loses most frames that
  are larger than the sender's shared-memory segment, which is 512 KB by default.

    export FASTRTPS_DEFAULT_PROFILES_FILE=/path/to/fastdds.xml

  A reliable camera does not need it, and the uie_ros nodes load profiles of their own.
-->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>shared_memory</transport_id>
      <type>SHM</type>
      <!-- 28 MiB of /dev/shm a process: four colour frames at 1080p or one at 4K, and room for a camera and
           a node in the 64 MiB that Docker gives by default. Raise it for larger frames. -->
      <segment_size>29360128</segment_size>
      <!-- Frames travel in 64 KB pieces; the default queue of 512 is shorter than a 4K stereo pair. -->
      <port_queue_capacity>4096</port_queue_capacity>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>network</transport_id>
      <type>UDPv4</type>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_frames" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>shared_memory</transport_id>
        <transport_id>network</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>
