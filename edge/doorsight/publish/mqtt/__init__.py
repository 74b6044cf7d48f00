"""Events, state and Home Assistant's discovery, over MQTT."""
