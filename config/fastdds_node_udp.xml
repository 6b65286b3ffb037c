<?xml version="1.0" encoding="UTF-8"?>
<!--
  The profile that a uie_ros node loads by itself where net.core.rmem_max is 4 MiB or more.
  It is fastdds_node.xml, but it asks cameras to send over UDP. A frame then waits in the node's large receive
  buffer, and not in the camera's 512 KB shared-memory segment, which it would overflow.
-->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>shared_memory</transport_id>
      <type>SHM</type>
      <segment_size>29360128</segment_size>
      <port_queue_capacity>4096</port_queue_capacity>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>network</transport_id>
      <type>UDPv4</type>
      <!-- Linux cuts these to net.core.wmem_max and rmem_max. A larger send buffer would overflow the
           interface's queue, which loses parts of datagrams instead of whole ones. -->
      <sendBufferSize>524288</sendBufferSize>
      <receiveBufferSize>33554432</receiveBufferSize>
      <!-- A viewer behind a slow link must not hold up the viewers on this computer. -->
      <non_blocking_send>true</non_blocking_send>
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
  <data_reader profile_name="over_udp" is_default_profile="true">
    <unicastLocatorList>
      <locator><udpv4/></locator>
    </unicastLocatorList>
  </data_reader>
  <!-- ROS asks for a port of its own for this topic, which Fast DDS refuses beside a locator. -->
  <data_reader profile_name="ros_discovery_info"/>
</profiles>
