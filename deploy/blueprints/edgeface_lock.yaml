blueprint:
  name: "edgeface: work a lock"
  description: >-
    Makes a lock follow an edgeface door whose config says `kind = "home-assistant"`, and tells
    the door what the lock has done.
  domain: automation
  homeassistant:
    min_version: 2024.10.0
  input:
    door:
      name: The edgeface door
      selector:
        device:
          filter:
            - integration: mqtt
              model: edgeface
    lock:
      name: The lock
      description: The real one, not the edgeface door's own lock entity.
      selector:
        entity:
          filter:
            - domain: lock
    pull_latch:
      name: Pull the latch
      description: >-
        Use lock.open in place of lock.unlock, for a door with no handle outside. The lock must
        support it.
      default: false
      selector:
        boolean:
    contact:
      name: Door sensor
      description: Optional. The bolt is not thrown while this says open.
      default: []
      selector:
        entity:
          multiple: true
          filter:
            - domain: binary_sensor

# Never queued: an unlock must not wait behind a slow lock.
mode: parallel
max: 20

variables:
  door: !input door
  lock: !input lock
  pull_latch: !input pull_latch
  contact: !input contact
  topic: >-
    edgeface/{{ (device_attr(door, 'identifiers') | first)[1]
                | regex_replace('^edgeface_', '') }}/bolt

triggers:
  - trigger: mqtt
    topic: edgeface/+/bolt/set
    id: command
  - trigger: mqtt
    topic: edgeface/+/availability
    payload: online
  - trigger: state
    entity_id: !input lock
    to: ~
  - trigger: state
    entity_id: !input contact
    to: ~
  - trigger: homeassistant
    event: start
  - trigger: event
    event_type: automation_reloaded

actions:
  - if: "{{ trigger.id == 'command' }}"
    then:
      - condition: "{{ trigger.topic == topic ~ '/set' and trigger.payload_json is mapping }}"
      - choose:
          # One that is old, or was retained, is past its time.
          - conditions: >-
              {{ trigger.payload_json.command == 'UNLOCK'
                 and 0 < trigger.payload_json.until | default(0) | float(0) - now().timestamp() < 10 }}
            sequence:
              - action: "lock.{{ 'open' if pull_latch else 'unlock' }}"
                target:
                  entity_id: !input lock
              - stop: The lock's change of state is its answer.
          - conditions: >-
              {{ trigger.payload_json.command == 'LOCK'
                 and (trigger.payload_json.force | default(false)
                      or contact | select('is_state', 'on') | list == []) }}
            sequence:
              - action: lock.lock
                target:
                  entity_id: !input lock
  - if: "{{ contact != [] }}"
    then:
      - action: mqtt.publish
        data:
          topic: "{{ topic }}/door"
          payload: >-
            {{ 'open' if contact | select('is_state', 'on') | list
               else 'unknown' if contact | reject('is_state', 'off') | list else 'closed' }}
          retain: true
  - action: mqtt.publish
    data:
      topic: "{{ topic }}"
      # As JSON, which tells the door that a repeated state may be Home Assistant's cached one.
      payload: "{{ {'state': states(lock)} | to_json }}"
      retain: true
