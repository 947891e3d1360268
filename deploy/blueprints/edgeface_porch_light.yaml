blueprint:
  name: "edgeface: light the porch"
  description: Switches a light on when an edgeface door notices someone in the dark.
  domain: automation
  homeassistant:
    min_version: 2024.10.0
  input:
    access:
      name: The door's Access entity
      selector:
        entity:
          filter:
            - domain: event
              integration: mqtt
    light:
      name: The porch light
      selector:
        entity:
          filter:
            - domain: [light, switch]
    minutes:
      name: How long it stays on
      default: 2
      selector:
        number:
          min: 0.5
          max: 60
          step: 0.5
          unit_of_measurement: min

# Someone who comes while it is on starts the time again.
mode: restart

triggers:
  - trigger: state
    entity_id: !input access
    not_from: unavailable
    not_to: [unavailable, unknown]

conditions:
  - "{{ trigger.from_state is not none }}"
  - "{{ trigger.to_state.attributes.event_type == 'someone_in_the_dark' }}"

actions:
  - action: homeassistant.turn_on
    target:
      entity_id: !input light
  - delay:
      minutes: !input minutes
  - action: homeassistant.turn_off
    target:
      entity_id: !input light
