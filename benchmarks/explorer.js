// Times an input inside the page: from its event to the frame after the last thing it redraws.
(() => {
  let started = 0;
  let shown = 0;
  let answered = false;
  const redrawn = () => requestAnimationFrame(() => setTimeout(() => (shown = performance.now())));

  for (const kind of ["keydown", "pointerdown", "pointermove"]) {
    addEventListener(kind, (event) => (started ||= event.timeStamp), true);
  }
  // Pictures are painted with drawImage, and charts begin with clearRect. A slider's own thumb
  // and the pen's own ink use neither, so they do not count as a result.
  for (const name of ["drawImage", "clearRect"]) {
    const original = CanvasRenderingContext2D.prototype[name];
    CanvasRenderingContext2D.prototype[name] = function (...args) {
      answered = true;
      redrawn();
      return original.apply(this, args);
    };
  }

  window.stopwatch = {
    reset() {
      [started, shown, answered] = [0, 0, false];
    },
    // Milliseconds, once nothing more has been drawn for a while.
    read: () => answered && shown && performance.now() - shown > 250 && shown - started,
  };
})();
